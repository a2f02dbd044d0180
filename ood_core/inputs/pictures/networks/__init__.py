"""Loads a PyTorch network and runs it. These import torch, so they wait until they are used."""
