"""Reading questions, and answering them from a map."""
