"""The published BiLSTM-CRF baseline. Only `--paper`, and loading a model that it trained, import this package."""
