package evidence

import "strconv"

// Who says which members of a cluster a fault strikes: a role, or a member's number from 1.
// The zero value is all of them.
type Who string

// The roles. A Follower is one follower: the one with the highest number.
const (
	Everyone Who = ""
	Leader   Who = "leader"
	Follower Who = "follower"
)

// MemberNumber returns the Who of one member, whatever its role.
func MemberNumber(number int) Who { return Who(strconv.Itoa(number)) }

// Number is the member's that w names, or 0 if it names none.
func (w Who) Number() int {
	number, _ := strconv.ParseUint(string(w), 10, 8)
	return int(number)
}

// Includes reports whether w takes in a member, of so many that have this leader.
func (w Who) Includes(member, members, leader int) bool {
	switch {
	case w == Leader:
		return member == leader
	case w == Follower && leader == members:
		return member == members-1
	case w == Follower:
		return member == members
	}
	return w == Everyone || member == w.Number()
}

// Suffix is w as a flag's value ends in it.
func (w Who) Suffix() string {
	if w == Everyone {
		return ""
	}
	return "@" + string(w)
}
