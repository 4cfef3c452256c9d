"""What a running job needs: progress bars, threads, compiled kernels, devices, and the weights of models.

`weights.load` gives a model for its name. Only `devices.py` and `weights.py` import torch.
"""
