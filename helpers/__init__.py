"""The small, fast library under the five studies. Import what you need: `from helpers import sparse`."""
