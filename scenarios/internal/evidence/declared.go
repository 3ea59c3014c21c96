package evidence

// Declared is load that a person wrote down. It is synthetic and has no production baseline.
type Declared struct{}
