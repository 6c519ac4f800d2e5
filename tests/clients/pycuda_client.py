# conda: python=3.12 numpy pycuda=2025.1.2
