"""Reading the draws that another program stored."""
