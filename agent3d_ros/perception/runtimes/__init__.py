"""Running the models: a model's torch modules enter, and functions of NumPy arrays leave.

Start at runtime.py. choosing.py picks OpenVINO or torch.
"""
