"""What a car perceives: rays, contacts and the sensors built on them."""
