"""Making the first labels: which frames to label, what a model sees in them, and the dataset they make."""
