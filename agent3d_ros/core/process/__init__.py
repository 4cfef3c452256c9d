"""What a running job needs: progress bars, threads, compiled kernels, devices, and the weights of models.

A model's name enters `weights.load`, and the model leaves it. Only `devices.py` and `weights.py` import torch.
"""
