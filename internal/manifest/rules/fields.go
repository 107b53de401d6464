package rules

// Implement lists fields of parent that take effect. Naming each one, rather than
// the parent, makes a field that a newer API adds fail the test of the table.
func Implement(parent string, names ...string) []Field {
	fields := make([]Field, len(names))
	for i, name := range names {
		fields[i] = Field{Path: parent + "." + name, Support: Implemented}
	}
	return fields
}
