"""A small vision-language-action policy. Only its `training` needs the `train` extra."""
