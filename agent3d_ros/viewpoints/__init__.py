"""Where to look: the bird's-eye view, the Set-of-Line picture and the planners."""
