"""The pretrained models, cut into torch modules that take and give plain tensors, so that any runtime can run them."""
