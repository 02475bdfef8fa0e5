"""Encoders trained by back-propagation."""

from helpers.encoders.unrolled import LISTA, LSALSA
from helpers.encoders.vae import VAE
