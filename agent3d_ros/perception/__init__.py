"""From a picture to named regions.

A View enters. An Observation leaves: its regions, with an embedding and label probabilities for each.
Start at `Observer.observe` in observer.py, which calls a detector, a segmenter, an embedder and a labeller in turn.
A `*_network.py` module holds a model's torch code. It is imported only to convert the model, or to run it in torch.
"""
