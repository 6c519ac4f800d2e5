# conda: python=3.12 pip
# pip: numpy numba-cuda[cu13]==0.30.4 nvidia-ml-py
