// What an `asm` statement becomes: `ptx::run(text, {ptx::output(x), ptx::input(y)})`.
#pragma once

#include <ptx/instructions.h>

#include <map>

namespace ptx {

struct Binding {
  uint64_t bits;
  void* target;
  int bytes;
};

template <class T>
Binding input(T value) {
  Binding binding{0, nullptr, sizeof value};
  memcpy(&binding.bits, &value, sizeof value);
  return binding;
}

template <class T>
Binding output(T& variable) {
  return {input(variable).bits, &variable, sizeof variable};
}

class Program {
 public:
  // Each operand is a slot: first those that `%0` and so on name, then registers and constants.
  Program(const std::string& text, int bindings) : bindings(bindings) {
    for (const std::string& statement : split(text, ";")) {
      const std::vector<std::string> words = split(statement, " \t\n,{}[]|");
      auto word = words.begin();
      if (word != words.end() && word->back() == ':') ++word;
      if (word == words.end() || *word == ".reg") continue;
      const int guard = word->front() == '@' ? slot(word++->substr(1)) : -1;
      Step step{guard, meaning_of(*word), {}};
      while (++word != words.end()) step.slots.push_back(slot(*word));
      steps.push_back(step);
    }
  }

  void run(std::initializer_list<Binding> given) const {
    uint64_t slots[most_slots], operands[most_slots];
    int filled = 0;
    for (const Binding& binding : given) slots[filled++] = binding.bits;
    for (const auto& start : starts) slots[filled++] = start();
    for (const Step& step : steps) {
      if (step.guard >= 0 && !slots[step.guard]) continue;
      const int count = int(step.slots.size()), *index = step.slots.data();
      for (int i = 0; i < count; ++i) operands[i] = slots[index[i]];
      step.meaning(operands, count);
      // Results come first, and so go back last.
      for (int i = count - 1; i >= 0; --i) slots[index[i]] = operands[i];
    }
    const uint64_t* result = slots;
    for (const Binding& binding : given) {
      if (binding.target) memcpy(binding.target, result, binding.bytes);
      ++result;
    }
  }

 private:
  static constexpr int most_slots = 160;

  struct Step {
    int guard;
    Meaning meaning;
    std::vector<int> slots;
  };

  int slot(const std::string& name) {
    if (name[0] == '%' && isdigit(name[1])) return stoi(name.substr(1));
    const auto [found, is_new] = names.emplace(name, bindings + int(names.size()));
    if (is_new) {
      const uint64_t constant = strtoull(name.c_str(), nullptr, 0);
      const auto special = special_register(name);
      starts.push_back(special ? special : [constant] { return constant; });
    }
    return found->second;
  }

  int bindings;
  std::map<std::string, int> names;
  std::vector<std::function<uint64_t()>> starts;
  std::vector<Step> steps;
};

__attribute__((noinline)) inline void run(const char* text, std::initializer_list<Binding> given) {
  static std::map<const char*, Program> programs;
  programs.try_emplace(text, text, int(given.size())).first->second.run(given);
}

}  // namespace ptx
