#pragma once

#include <string>
#include <string_view>

namespace dapple {

/// Text for an element or a quoted attribute. Users' text reaches a page only through this, and never a script.
std::string escaped(std::string_view text);

/// A PNG file as a data: address.
std::string png_address(std::string_view bytes);

/// A page that loads nothing. `body` is HTML.
std::string whole_page(std::string_view title, std::string_view body);

}  // namespace dapple
