"""Haptic devices, their safety layer, and the servo that drives them.

For a device of your own, see `device.Device`, or `serial_device.SerialDevice` and `codecs.Codec`.
"""
