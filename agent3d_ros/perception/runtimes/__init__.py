"""Running the models: a Design of torch modules enters, and functions of NumPy arrays leave.

Start at runtime.py. choosing.py picks OpenVINO or torch.
"""
