"""Every sample, by name. Their keys and passwords guard nothing."""

from stored.samples import cks, devices, gnupg, holepunch, larch, research, safetypin, scaletrust

SAMPLES = {
    sample.name: sample
    for module in (safetypin, devices, holepunch, larch, cks, gnupg, scaletrust, research)
    for sample in module.SAMPLES
}
