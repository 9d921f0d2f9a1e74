"""For other tools: training sets, and a model's maps as ONNX and BioImage.IO files."""
