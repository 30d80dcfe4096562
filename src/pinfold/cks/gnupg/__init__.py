"""A store as GnuPG's smart card (section 5.2). `install` sets it up; gpg-agent runs `daemon`."""
