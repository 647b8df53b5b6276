"""What the beat, the worker and the delivery process share."""
