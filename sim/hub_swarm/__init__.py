"""The hub-based swarm of Jain, Dwivedi and Goodrich, "Intelligent Sampling for Predicting the
Performance of Hub-based Swarms". docs/hub-swarm.md gives its rules and our choices."""
