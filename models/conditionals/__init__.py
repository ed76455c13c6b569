"""Each model's conditionals, as the references use them to judge draws of any size."""
