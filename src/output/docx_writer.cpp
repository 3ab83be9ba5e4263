// Word's format, Office Open XML. Times hang in a column of their own, and the three styles let a
// reader restyle or hide all times or names at once. The file is whole only at its end.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "output/direction.h"
#include "output/paragraphs.h"
#include "output/writers.h"
#include "output/zip.h"

namespace harken::output {
namespace {

constexpr std::string_view declaration =
    R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>)"
    "\n";
constexpr std::string_view namespaces =
    R"(xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" )"
    R"(xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships")";

// Lengths are in twentieths of a point, and the sizes of type in halves.
constexpr std::string_view styles = R"(<w:docDefaults><w:rPrDefault><w:rPr>
<w:rFonts w:ascii="Calibri" w:hAnsi="Calibri" w:cs="Arial"/><w:sz w:val="22"/><w:szCs w:val="22"/>{}
</w:rPr></w:rPrDefault></w:docDefaults>
<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/></w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="Transcript"><w:name w:val="Transcript"/>
<w:basedOn w:val="Normal"/><w:qFormat/><w:pPr><w:widowControl/>
<w:spacing w:after="160" w:line="276" w:lineRule="auto"/><w:ind w:left="1134" w:hanging="1134"/>
</w:pPr></w:style>
<w:style w:type="character" w:customStyle="1" w:styleId="Time"><w:name w:val="Time"/><w:qFormat/>
<w:rPr><w:noProof/><w:color w:val="666666"/><w:sz w:val="18"/><w:szCs w:val="18"/></w:rPr></w:style>
<w:style w:type="character" w:customStyle="1" w:styleId="Speaker"><w:name w:val="Speaker"/><w:qFormat/>
<w:rPr><w:b/><w:bCs/></w:rPr></w:style>)";

constexpr std::string_view page_number = R"(<w:p><w:pPr><w:jc w:val="center"/></w:pPr>
<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple></w:p>)";

// Without this, Word opens the file in compatibility mode.
constexpr std::string_view settings = R"(<w:compat><w:compatSetting w:name="compatibilityMode"
 w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat>)";

constexpr std::string_view a4_pages =
    R"(<w:sectPr><w:footerReference w:type="default" r:id="footer"/>
<w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1418" w:right="1418" w:bottom="1418" w:left="1418"
 w:header="709" w:footer="709" w:gutter="0"/></w:sectPr>)";

// XML cannot hold U+FFFE and U+FFFF. Control codes are gone already.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const std::string_view entity = c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : "";
    safe += entity.empty() ? std::string_view(&c, 1) : entity;
    if (safe.ends_with("\xEF\xBF\xBE") || safe.ends_with("\xEF\xBF\xBF")) safe.back() = '\xBD';
  }
  return safe;
}

// For checking the spelling. A transcript may hold any text as its language.
std::string language_tag(const std::string& code) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) || c == '-'; };
  if (code.size() < 2 || code.size() > 12 || !std::ranges::all_of(code, fits)) return {};
  return fmt::format(R"(<w:lang w:val="{0}" w:eastAsia="{0}" w:bidi="{0}"/>)", code);
}

std::string run(std::string_view properties, std::string_view text) {
  return fmt::format(R"(<w:r><w:rPr>{}</w:rPr><w:t xml:space="preserve">{}</w:t></w:r>)",
                     properties, escaped(text));
}

std::string paragraph_xml(const Paragraph& paragraph) {
  const bool right_to_left = right_to_left_lead(paragraph.text) > 0;
  const std::string direction = right_to_left ? "<w:rtl/>" : "";
  std::string xml = fmt::format(R"(<w:p><w:pPr><w:pStyle w:val="Transcript"/>{}</w:pPr>)",
                                right_to_left ? "<w:bidi/>" : "");
  xml += run(R"(<w:rStyle w:val="Time"/>)", paragraph.time) + "<w:r><w:tab/></w:r>";
  if (!paragraph.speaker.empty()) {
    xml += run(R"(<w:rStyle w:val="Speaker"/>)" + direction, paragraph.speaker + ": ");
  }
  return xml + run(direction + language_tag(paragraph.language), paragraph.text) + "</w:p>\n";
}

std::string content_type(std::string_view part, std::string_view kind) {
  return fmt::format(R"(<Override PartName="/word/{}.xml" ContentType="application/)"
                     R"(vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"/>)",
                     part, kind);
}

std::string relationship(std::string_view kind, std::string_view part) {
  return fmt::format(R"(<Relationship Id="{0}" Target="{1}.xml" Type="http://)"
                     R"(schemas.openxmlformats.org/officeDocument/2006/relationships/{0}"/>)",
                     kind, part);
}

class DocxWriter final : public Writer {
 public:
  explicit DocxWriter(double offset) : paragrapher_(offset) {
    std::string types = R"(<Default Extension="xml" ContentType="application/xml"/>)"
                        R"(<Default Extension="rels" ContentType="application/)"
                        R"(vnd.openxmlformats-package.relationships+xml"/>)" +
                        content_type("document", "document.main");
    std::string links;
    for (const char* part : {"styles", "settings", "footer"}) {
      types += content_type(part, part);
      links += relationship(part, part);
    }
    add_package_part("[Content_Types].xml", "Types", "content-types", types);
    add_package_part("_rels/.rels", "Relationships", "relationships",
                     relationship("officeDocument", "word/document"));
    add_package_part("word/_rels/document.xml.rels", "Relationships", "relationships", links);
    zip_.begin("word/document.xml");
    zip_.write(fmt::format("{}<w:document {}><w:body>\n", declaration, namespaces));
  }

  std::string add(const Segment& segment) override {
    write(paragrapher_.add(segment));
    return {};
  }

  std::string finish(const Transcript& summary) override {
    write(paragrapher_.finish());
    zip_.write(fmt::format("{}{}</w:body></w:document>", empty_ ? "<w:p/>" : "", a4_pages));
    add_word_part("word/styles.xml", "styles", fmt::format(styles, language_tag(summary.language)));
    add_word_part("word/settings.xml", "settings", settings);
    add_word_part("word/footer.xml", "ftr", page_number);
    return zip_.finish();
  }

 private:
  void write(const std::vector<Paragraph>& paragraphs) {
    for (const Paragraph& paragraph : paragraphs) zip_.write(paragraph_xml(paragraph));
    empty_ &= paragraphs.empty();
  }

  void add_package_part(const char* name, std::string_view root, std::string_view schema,
                        std::string_view content) {
    zip_.begin(name);
    zip_.write(fmt::format(
        R"({0}<{1} xmlns="http://schemas.openxmlformats.org/package/2006/{2}">{3}</{1}>)",
        declaration, root, schema, content));
  }

  void add_word_part(const char* name, std::string_view root, std::string_view content) {
    zip_.begin(name);
    zip_.write(fmt::format("{0}<w:{1} {2}>{3}</w:{1}>", declaration, root, namespaces, content));
  }

  Paragrapher paragrapher_;
  Zip zip_;
  bool empty_ = true;
};

}  // namespace

std::unique_ptr<Writer> docx_writer(double offset) { return std::make_unique<DocxWriter>(offset); }

}  // namespace harken::output
