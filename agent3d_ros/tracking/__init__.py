"""Whether poses agree with the pictures, and what a correction from SLAM means for the past."""
