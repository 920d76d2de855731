"""The trained model, its file, and how it goes on learning."""
