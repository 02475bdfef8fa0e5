"""Vector quantisation, from k-means to an image codec."""

from helpers.vq.assignment import nearest
from helpers.vq.clustering import kmeans
from helpers.vq.codec import compress, decompress, score_file, standard_codec
from helpers.vq.plain import Quantised, from_blocks, n_codewords, quantise, to_blocks
from helpers.vq.predictive import IDEAS
