from helpers.io.images import ImageFolder, central, read_image, resize, to_bytes, to_gray, write_image
