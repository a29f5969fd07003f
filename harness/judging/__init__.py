"""Language models and reward models as judges, and the evidence for trusting them."""
