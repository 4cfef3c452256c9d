"""From a picture to named regions."""
