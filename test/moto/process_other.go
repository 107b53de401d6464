//go:build !linux

package moto

import "os/exec"

func endWithParent(*exec.Cmd) {}
