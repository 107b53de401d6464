// The race detector maps more address space than a child may have.
//go:build !race

package template

import (
	"fmt"
	"os"
	"syscall"
)

// executable still names this program after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// limitAddressSpace makes the kernel refuse a single huge allocation, which sampling would notice too late.
// The limit is relative because Go reserves over a gigabyte at start that it never touches.
func limitAddressSpace(growth uint64) error {
	sizes, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(sizes), &pages); err != nil {
		return err
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, pages*uint64(os.Getpagesize())+growth)
	return syscall.Setrlimit(syscall.RLIMIT_AS, &limit)
}
