"""The workbench: findings, progress, explorers and sweeps. Running and exporting are in `runs` and `export`."""

from helpers.lab.explorers import explore
from helpers.lab.output import finding, progress, say, table, versions, video
from helpers.lab.sweeps import read_log, sweep
