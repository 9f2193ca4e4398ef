"""Running a post model fast: ONNX Runtime in int8 on a CPU, CUDA graphs on a GPU."""
