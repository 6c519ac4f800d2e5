# conda: python=3.12 pip
# pip: numpy triton==3.9.0
