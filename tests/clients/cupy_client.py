# conda: python=3.12 pip
# pip: numpy cupy-cuda13x==14.3.0 nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96
