"""Readers and writers of annotated data for training and evaluation."""
