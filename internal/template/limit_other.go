//go:build !linux || race

package template

import "os"

func executable() (string, error) { return os.Executable() }

// limitAddressSpace has no dependable counterpart here, so only the child's own sampling holds the cap.
func limitAddressSpace(uint64) error { return nil }
