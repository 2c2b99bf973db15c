"""The strategies that train a network: one loop, and the losses and penalties that they mix."""
