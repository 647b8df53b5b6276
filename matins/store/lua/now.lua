-- The store's time. Like every script, it also checks the format.
return answer(now)
