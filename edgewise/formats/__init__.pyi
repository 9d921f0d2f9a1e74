from .annotations.reading import read_annotations as read_annotations
from .images.reading import read_image as read_image
from .result_files import write_annotations as write_annotations
