"""Classification from a few linear measurements."""

from helpers.sensing.class_kernel import KernelClassifier
from helpers.sensing.matrices import add_noise, coherence, export_matrix, gaussian_matrix
from helpers.sensing.mixture import MixtureClassifier
from helpers.sensing.network import CompressiveClassifier
from helpers.sensing.templates import CentroidClassifier, SmashedFilter
from helpers.sensing.video import encode_video, read_video, write_video
from helpers.sensing.warps import rotate
