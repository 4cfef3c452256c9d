"""One file for each job. Each builds the parts and chooses the strategies."""
