# Study 2 at CelebA's usual settings:
#   studies run 02 -f notebooks/celeba.yml -p dataset FOLDER
# The dictionary is saved as results/dictionary.npz beside the executed notebook.
dataset: img_align_celeba
image_side: 128
patch_size: 32
n_atoms: 256
alpha: 0.3
alphas: [0.1, 0.2, 0.3, 0.6, 1.0]
further: false
