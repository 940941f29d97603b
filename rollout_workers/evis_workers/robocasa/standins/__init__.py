"""Stand-ins for the textures, appliances and objects of RoboCasa's asset download."""
