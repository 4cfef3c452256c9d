"""Object detection: a picture enters, and boxes with a class and a score leave. Start at detector.py."""
