"""What Helm remembers of each project and of the user, and the skill packs that a team supplies."""
