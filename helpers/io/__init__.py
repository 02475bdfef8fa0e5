"""Files in, arrays out."""

from helpers.io.cube import Cube, as_cube
from helpers.io.images import ImageFolder, central, read_image, resize, to_bytes, to_gray, write_image
from helpers.io.positions import write_detections, write_scores
from helpers.io.scenes import read_cube
