"""Large images by tile, folders of images, and clusters."""
